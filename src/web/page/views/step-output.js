// What a step printed, with a Python traceback set apart and made easy to follow.

import { folded, scroller } from "../lib/controls.js";
import { h } from "../lib/dom.js";
import { highlight } from "../lib/highlight.js";
import { linkTo } from "../lib/routes.js";
import { settle } from "../lib/terminal.js";

// A syntax error has a frame and no heading, and a cause within a library has neither.
const TRACEBACK_START =
  /^(?:Traceback \(most recent call last\):$| {2}File "<step \d+>", line |.+\n\n(?:The above exception|During handling) )/m;
const FRAME_OF_STEP = /^( {2}File ")<step (\d+)>(".*)/;
const EXCEPTION = /^[A-Za-z_][\w.]*(?=: |$)/;
const CUT_MARK = /^(\[… cut: .*…\])$/m;

function tracebackLine(id, line) {
  const [, before, step, after] = FRAME_OF_STEP.exec(line) ?? [];
  if (step)
    return h(
      "span.frame",
      before,
      h("a", { href: linkTo(id, "notebook", step) }, `<step ${step}>`),
      after,
    );
  if (/^(?: {2}\S|Traceback |During handling|The above exception)/.test(line))
    return h("span.frame", line);
  if (line.startsWith("    ")) return highlight(line, "python");
  const [name] = EXCEPTION.exec(line) ?? [];
  return name ? h("span.exception", h("strong", name), line.slice(name.length)) : line;
}

function printed(text, growing) {
  if (!text.trim()) return null;
  const pieces = text
    .trimEnd()
    .split(CUT_MARK)
    .map((piece, index) => (index % 2 ? h("span.cut", piece) : piece));
  return growing
    ? scroller("pre.output.growing", h("span", pieces))
    : folded(scroller("pre.output", pieces));
}

export function outputOf(id, output, growing) {
  const text = settle(output);
  const start = text.search(TRACEBACK_START);
  if (start < 0 || growing) return printed(text, growing);
  const lines = text
    .slice(start)
    .split("\n")
    .map((line) => [tracebackLine(id, line), "\n"]);
  return [printed(text.slice(0, start)), h("pre.traceback", lines)];
}
