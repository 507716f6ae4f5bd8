# Configuring and compiling in build/. Choices already made there are left alone.

configure() {
    local options=(-S "$repo" -B "$build_dir" "$@")
    if [[ ! -e $build_dir/CMakeCache.txt ]]; then
        options+=(-G Ninja -DCMAKE_CXX_COMPILER="${CXX:-clang++-19}")
        if have ccache; then options+=(-DCMAKE_CXX_COMPILER_LAUNCHER=ccache); fi
    fi
    say "Configuring the build"
    quietly cmake "${options[@]}"
}

is_configured() { [[ -e $build_dir/build.ninja || -e $build_dir/Makefile ]]; }

enable_unit_tests() {
    if is_configured && grep -qx 'SANDKEEP_TESTS:BOOL=ON' "$build_dir/CMakeCache.txt"; then
        return
    fi
    configure -DSANDKEEP_TESTS=ON
}

# One compiler a core, as long as each has the memory that Asio's headers take.
compile_jobs() {
    awk -v cores="$(nproc)" -v kib_per_job=1500000 '/^MemTotal:/ {
        fit = int($2 / kib_per_job)
        print (fit < 1 ? 1 : fit < cores ? fit : cores)
    }' /proc/meminfo
}

compile() {
    is_configured || configure
    # Without this, ccache passes over every source that uses a precompiled header.
    CCACHE_SLOPPINESS=pch_defines,time_macros \
        cmake --build "$build_dir" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(compile_jobs)}"
}
