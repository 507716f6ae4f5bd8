const ESCAPE_SEQUENCE = /\x1b(?:\[[0-?]*[ -/]*[@-~]?|\][^\x07\x1b\n]*(?:\x07|\x1b\\)?|\(.)?/g;

/** What a terminal would be left showing: a progress bar's last state, and no escape codes. */
export function settle(output) {
  return output
    .replace(ESCAPE_SEQUENCE, "")
    .split("\n")
    .map((line) => line.split("\r").reduce((shown, over) => over + shown.slice(over.length)))
    .join("\n")
    .trimEnd();
}
