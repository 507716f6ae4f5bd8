// Colours code by its tokens. A token that is left open runs to the end of its line or of the
// text, so that no pattern ever backtracks and any input takes linear time.

import { h } from "./dom.js";

const words = (list) => new RegExp(`\\b(?:${list.trim().split(/\s+/).join("|")})\\b`);

const GRAMMARS = {
  python: {
    comment: /#.*/,
    string:
      /(?:\b[rRbBfFuU]{1,2})?(?:"""[^]*?(?:"""|$(?![^]))|'''[^]*?(?:'''|$(?![^]))|"(?:\\[^]|[^"\\\n])*"?|'(?:\\[^]|[^'\\\n])*'?)/,
    keyword: words(`and as assert async await break class continue def del elif else except finally
      for from global if import in is lambda nonlocal not or pass raise return try while with yield`),
    literal: /\b(?:True|False|None)\b|\b\d\w*(?:\.\d\w*)?(?:(?<=[eE])[-+]\d+)?/,
    call: /\b[A-Za-z_]\w*(?=\()|^[@%!]+[\w.]+/,
  },
  bash: {
    comment: /(?<!\S)#.*/,
    plain: /\\[^]/,
    string: /"(?:\\[^]|[^"\\])*"?|'[^'\n]*'?/,
    literal: /\$(?:\{[^}\n]*\}?|\w+|[?@#$!*])/,
    keyword:
      /(?<![^\s;(])(?:case|do|done|elif|else|esac|export|fi|for|function|if|in|local|return|then|until|while)(?![^\s;)])/,
    call: /(?<=^|[|;&] )[A-Za-z_][\w.-]*(?=\s|$)/,
  },
  json: {
    call: /"[^"\\\n]*"(?=:)/,
    string: /"(?:\\.|[^"\\\n])*"?/,
    literal: /\b(?:true|false|null)\b|-?\b\d[\d.eE+-]*/,
  },
};

const MAX_CHARACTERS = 50_000;

const patternOf = (grammar) =>
  new RegExp(
    Object.entries(grammar)
      .map(([kind, token]) => `(?<${kind}>${token.source})`)
      .join("|"),
    "gm",
  );

/** A list of strings and spans. Text in an unknown language, or past the limit, stays plain. */
export function highlight(code, language) {
  if (!Object.hasOwn(GRAMMARS, language)) return [code];
  const pieces = [];
  let end = 0;
  for (const match of code.slice(0, MAX_CHARACTERS).matchAll(patternOf(GRAMMARS[language]))) {
    const kind = Object.keys(match.groups).find((name) => match.groups[name] !== undefined);
    pieces.push(code.slice(end, match.index), h(`span.token-${kind}`, match[0]));
    end = match.index + match[0].length;
  }
  return [...pieces, code.slice(end)];
}
