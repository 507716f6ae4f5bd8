// Keeps a view fresh, and says so when it cannot.

const RETRY_MS = 3000;
const trouble = document.querySelector("#trouble");

function showTrouble(message) {
  if (trouble.textContent !== message) trouble.textContent = message;
  trouble.hidden = !message;
}

/**
 * Runs `refresh`, which returns the milliseconds until its next run or nothing to stop, until
 * `signal` is aborted. A hidden tab rests. Returns a function that brings the next run forward.
 */
export function poll(signal, refresh) {
  let wake = () => {};
  let hurried = false;
  const hurry = () => {
    hurried = true;
    wake();
  };
  document.addEventListener("visibilitychange", () => document.hidden || hurry(), { signal });
  signal.addEventListener("abort", () => showTrouble(""));

  (async () => {
    while (!signal.aborted) {
      let pause = RETRY_MS;
      hurried = false;
      try {
        pause = await refresh();
        showTrouble("");
      } catch (error) {
        if (!signal.aborted) showTrouble(`${error.message} Trying again…`);
      }
      if (!pause) return;
      if (hurried) continue;
      await new Promise((resolve) => {
        wake = resolve;
        setTimeout(() => document.hidden || resolve(), pause);
      });
    }
  })();
  return hurry;
}
