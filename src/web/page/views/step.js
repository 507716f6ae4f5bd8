// One step of the notebook: its code, its output and its figures.

import { address } from "../lib/api.js";
import { copy } from "../lib/clipboard.js";
import { badge, button, folded, icon } from "../lib/controls.js";
import { h, update } from "../lib/dom.js";
import { count, duration, moment } from "../lib/format.js";
import { highlight } from "../lib/highlight.js";
import { encodePath, fileAddress, linkTo } from "../lib/routes.js";
import { outputOf } from "./step-output.js";

const STATUS_WORDS = { out_of_memory: "out of memory", timeout: "timed out" };

export function codeBlock(code, language) {
  return folded(h("pre.code", highlight(code.replace(/^\n+/, "").trimEnd(), language)));
}

function statusOf({ status, started, exit_code }) {
  if (status === "ok") return null;
  if (status === "running" && !started) return badge("queued");
  return badge(status, exit_code > 0 ? `exit code ${exit_code}` : STATUS_WORDS[status]);
}

function figureOf(id, step, figure, index) {
  const path = figure.path.startsWith("/outputs/")
    ? encodePath(figure.path.slice("/outputs/".length))
    : "";
  // The stored preview is what the chat was shown, whatever has become of the file since.
  const src = figure.preview_bytes
    ? address(`sandboxes/${id}/figure`, { step, index })
    : fileAddress(id, path);
  return h(
    "a.figure",
    { href: linkTo(id, "outputs", path) },
    h("img", { loading: "lazy", src, alt: `Figure ${index + 1} of step ${step}` }),
  );
}

function factsOf(step) {
  // A clock that runs shows whole seconds.
  const ms =
    step.status === "running" ? Math.ceil(step.duration_ms / 1000) * 1000 : step.duration_ms;
  const took = step.started && h("span", duration(ms));
  return [h("span.language", step.language), statusOf(step), took, moment(step.started_at)];
}

function resultOf(id, { step, status, output, figures, more_figures, notices }) {
  const images = figures.map((figure, index) => figureOf(id, step, figure, index));
  const more = h(
    "a",
    { href: linkTo(id, "outputs", "figures") },
    count(more_figures, "more figure"),
  );
  return [
    outputOf(id, output, status === "running"),
    images.length > 0 && h("div.figures", images),
    more_figures > 0 && h("p.note", more),
    notices && h("p.note", notices),
  ];
}

function codeOf(id, { step, language, code, code_cut }, facts) {
  const label = { "aria-label": `Copy the code of step ${step}` };
  const copyCode = () => copy(code, `Copied the code of step ${step}.`);
  const href = address(`sandboxes/${id}/code`, { step });
  const name = `step-${step}.${language === "bash" ? "sh" : "py"}`;
  const download = h("a", { href, download: name }, "Download all of it");
  return [
    h("header", facts, !code_cut && button(icon("copy"), copyCode, "quiet", label)),
    codeBlock(code, language),
    code_cut && h("p.note", "This is only the start of the code. ", download),
  ];
}

/** The code is drawn once; `show` draws the rest, again whenever it has changed. */
export function stepCell(id, first) {
  const { step } = first;
  const facts = h("div.step-facts");
  const result = h("div.step-result");
  const link = { href: linkTo(id, "notebook", step), "aria-label": `Link to step ${step}` };
  const element = h(
    "article.step",
    { tabindex: -1, "aria-label": `Step ${step}` },
    h("a.step-number", link, step),
    h("div.card", codeOf(id, first, facts), result),
  );
  return {
    element,
    running: false,
    show(now) {
      this.running = now.status === "running";
      element.classList.toggle("running", this.running && now.started);
      update(facts, factsOf(now));
      update(result, resultOf(id, now));
    },
  };
}
