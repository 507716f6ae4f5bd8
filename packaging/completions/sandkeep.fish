# fish completion for sandkeep. The program says what may come next.

function __sandkeep_complete
    set -l words (commandline --current-process --tokenize --cut-at-cursor)
    set -l partial (commandline --current-token --cut-at-cursor)
    set -l program (string replace --regex '^~' $HOME -- $words[1])
    set -l lines ($program __complete $words[2..] "$partial" 2>/dev/null)
    set -l option (string match --regex -- '^--[^=]*=' "$partial")
    set -l value (string replace --regex -- '^--[^=]*=' '' "$partial")

    set -l offers $lines[2..]
    switch "$lines[1]"
        case files
            set --append offers (__fish_complete_path "$value")
        case folders
            set --append offers (__fish_complete_directories "$value")
    end
    string join -- \n "$option"$offers
end

complete --command sandkeep --no-files --arguments '(__sandkeep_complete)'
