"""Types at a real interactive shell, to see what Tab makes of a line."""

import contextlib
import os
import pty
import re
import select
import shlex
import subprocess

from harness import PATIENCE

# Each loads the completions under $prefix as the shell would from /usr, and makes Ctrl-T print the
# line between markers and clear it.
SET_UP = {
    "bash": r"""
        XDG_DATA_DIRS=$prefix/share; source /usr/share/bash-completion/bash_completion
        bind -x '"\C-t": printf "<%s>%s<%s>" line "$READLINE_LINE" end; READLINE_LINE='
    """,
    "zsh": r"""
        fpath=("$prefix/share/zsh/site-functions" $fpath); autoload compinit; compinit -D -u
        report() { printf '<%s>%s<%s>' line "$BUFFER" end; BUFFER= }
        zle -N report; bindkey '^T' report
    """,
    "fish": r"""
        set fish_complete_path $prefix/share/fish/vendor_completions.d
        set fish_autosuggestion_enabled 0
        bind \ct 'printf "<%s>%s<%s>" line (commandline) end; commandline ""'
    """,
}
WITHOUT_START_FILES = {"bash": "--norc", "zsh": "--no-rcs", "fish": "--no-config"}


@contextlib.contextmanager
def completed_line(shell, prefix, folder, env):
    """Gives a function from what is typed after `sandkeep ` to what stands there after a Tab."""
    (folder / "set-up").write_text(SET_UP[shell])
    keyboard, terminal = pty.openpty()
    process = subprocess.Popen(
        ["setsid", "--ctty", shell, WITHOUT_START_FILES[shell], "-i"],
        stdin=terminal,
        stdout=terminal,
        stderr=terminal,
        cwd=folder,
        env=env | {"prefix": str(prefix), "TERM": "dumb"},
    )
    os.close(terminal)

    def type_and_read(keys):
        os.write(keyboard, keys.encode())
        screen = b""
        while not (shown := re.search(b"<line>(.*)<end>", screen)):
            assert select.select([keyboard], [], [], PATIENCE)[0], screen
            screen += os.read(keyboard, 4096)
        return shown[1].decode()

    def complete(typed):
        return type_and_read(f"sandkeep {typed}\t\x14").removeprefix("sandkeep ").strip()

    try:
        type_and_read(f"source {shlex.quote(str(folder))}/set-up; printf '<%s>' line end\n")
        yield complete
    finally:
        process.kill()
        process.wait()
        os.close(keyboard)
