// The sanitizers' options are compiled in, since helpers and the agent inherit neither the
// environment nor standard error.

#include <sanitizer/lsan_interface.h>

extern "C" {

// handle_abort reports the standard library's assertions, and uncaught exceptions.
const char* __asan_default_options() {
  return REPORT_OPTIONS " log_exe_name=1 handle_abort=1 handle_sigill=1 quarantine_size_mb=32";
}

const char* __ubsan_default_options() {
  return "print_stacktrace=1";
}

const char* __tsan_default_options() {
  return REPORT_OPTIONS " log_exe_name=1 handle_abort=1 atexit_sleep_ms=0";
}

[[noreturn]] void __real__Exit(int status);

/// The daemon ends this way, which would skip the search for leaks.
[[noreturn]] void __wrap__Exit(int status) {
#if __has_feature(address_sanitizer)
  __lsan_do_leak_check();
#endif
  __real__Exit(status);
}
}
