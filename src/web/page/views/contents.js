// What a sandbox holds and uses, for the column beside its notebook.

import { meter } from "../lib/controls.js";
import { h } from "../lib/dom.js";
import { duration, number, size } from "../lib/format.js";
import { linkTo } from "../lib/routes.js";

const section = (heading, ...body) => h("section", h("h2", heading), body);

const listed = (heading, items) =>
  items.length > 0 &&
  section(
    heading,
    h(
      "ul",
      items.map((item) => h("li", h("code", item))),
    ),
  );

function variable({ name, type, shape, bytes }) {
  return h("li.variable", h("code", name), h("span", size(bytes)), h("p", `${type} ${shape}`));
}

function variablesOf({ variables, variable_count, saved_step, unsaved }) {
  const unlisted = variable_count - variables.length;
  const except = unsaved.length ? `, except ${unsaved.join(", ")}` : "";
  return section(
    "Variables",
    h("ul", variables.map(variable)),
    unlisted > 0 &&
      h(
        "p.hint",
        variables.length
          ? `And ${number(unlisted)} more.`
          : `${number(unlisted)}, not yet measured.`,
      ),
    variable_count + variables.length === 0
      ? h("p.hint", "None yet.")
      : h(
          "p.hint",
          saved_step ? `Safe on disk as of step ${saved_step}${except}.` : "Not yet saved to disk.",
        ),
  );
}

const gauge = (label, used, limit) =>
  h(
    "li.gauge",
    h("span", label),
    h("span", `${size(used)} of ${size(limit)}`),
    meter(label, used, limit),
  );

const figure = (label, value) => h("li.gauge", h("span", label), h("span", value));

const workOf = ({ work, depth }) =>
  section(
    "Work",
    h(
      "ul",
      figure("Depth", depth),
      figure("Calls", number(work.calls)),
      figure("Time", duration(work.time_ms)),
      figure("Produced", size(work.bytes_produced)),
      figure("Returned to the model", size(work.bytes_returned)),
      figure("Tokens saved (estimate)", number(work.estimated_tokens_saved)),
    ),
  );

export function contentsOf(sandbox) {
  const parent = sandbox.fork_of;
  return [
    variablesOf(sandbox),
    listed("Mounted runs", sandbox.mounts),
    listed("Added packages", sandbox.packages),
    listed("Background jobs", sandbox.jobs),
    section(
      "In use",
      h(
        "ul",
        gauge("Memory", sandbox.memory, sandbox.memory_limit),
        gauge("Disk", sandbox.usage.disk, sandbox.limits.disk_limit),
      ),
    ),
    workOf(sandbox),
    parent && section("Fork of", h("a", { href: linkTo(parent) }, h("code", parent))),
  ];
}
