import { signIn } from "../lib/api.js";
import { h, setTitle } from "../lib/dom.js";

const REFUSAL = "That token is not valid. It may be mistyped, or it may have been revoked.";

export function signInView(onSignedIn, reason) {
  const field = h("input", {
    id: "token",
    type: "password",
    autocomplete: "current-password",
    required: true,
    autofocus: true,
    "aria-describedby": "sign-in-problem",
  });
  const problem = h("p.problem", { id: "sign-in-problem", role: "alert" }, reason);

  async function submit(event) {
    event.preventDefault();
    const token = field.value.trim();
    try {
      // A header could not even carry anything else.
      if (!/^[!-~]+$/.test(token)) throw new Error(REFUSAL);
      onSignedIn(await signIn(token));
    } catch (error) {
      problem.textContent = error.status === 401 ? REFUSAL : error.message;
      field.select();
    }
  }

  setTitle("Sign in");
  return {
    element: h(
      "form.sign-in",
      { onsubmit: submit },
      h("h1", "Sign in"),
      h("p.lede", "See the code, figures and results of the analyses in your chats."),
      h("label", { for: "token" }, "Token"),
      field,
      problem,
      h("button.primary", "Sign in"),
      h(
        "p.hint",
        "Use the token that your chat app connects with. Whoever runs this server can make one with ",
        h("code", "sandkeep token create ACCOUNT"),
        ".",
      ),
    ),
  };
}
