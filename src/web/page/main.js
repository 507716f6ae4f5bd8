// Shows the view that the address names, or the sign-in form while there is no session.

import { onSessionLost, resumeSession, signOut } from "./lib/api.js";
import { h } from "./lib/dom.js";
import { toast } from "./lib/feedback.js";
import { button } from "./lib/controls.js";
import { poll } from "./lib/poll.js";
import { currentRoute } from "./lib/routes.js";
import { themeButton } from "./lib/theme.js";
import { memoriesView } from "./views/memories.js";
import { sandboxListView } from "./views/sandbox-list.js";
import { sandboxView } from "./views/sandbox.js";
import { signInView } from "./views/sign-in.js";

const main = document.querySelector("main");
let session = null;
// Aborted when the view on show is left, which ends its requests and timers.
let visit = new AbortController();
let view = null;

function show(makeView) {
  visit.abort();
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  visit = new AbortController();
  view = makeView(visit.signal);
  main.replaceChildren(view.element);
  (main.querySelector("[autofocus]") ?? main).focus({ preventScroll: true });
  scrollTo(0, 0);
}

function navigate() {
  if (!session) return;
  const route = currentRoute();
  if (!route.id) show(sandboxListView);
  else if (route.id === "memories") show((signal) => memoriesView(session, signal));
  else if (view?.id === route.id) view.go(route);
  else show((signal) => sandboxView(route, session, signal));
}

function begin(opened, reason) {
  session = opened;
  view = null;
  const leave = () =>
    signOut().then(
      () => begin(null),
      (error) => toast(error.message),
    );
  document
    .querySelector("#account")
    .replaceChildren(
      ...(session
        ? [h("span.account-name", session.account), button("Sign out", leave, "quiet")]
        : []),
      themeButton(),
    );
  if (session) navigate();
  else show(() => signInView(begin, reason));
}

addEventListener("hashchange", navigate);
onSessionLost(() => session && begin(null, "Your session has ended. Sign in again."));
poll(visit.signal, async () => begin(await resumeSession()));
