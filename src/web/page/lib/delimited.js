// Reads CSV and TSV as spreadsheets, R and instruments write them.

const DELIMITERS = ["\t", ";", ",", "|"];
const ROWS_TO_GUESS_FROM = 30;

/** Yields each row that is not blank. With `cut`, the text stops short and its last row is unsure. */
function* rowsOf(text, delimiter, cut) {
  let row = [];
  let field = "";
  let quoted = false;
  for (let at = 0; at < text.length; at++) {
    const character = text[at];
    if (quoted) {
      if (character !== '"') field += character;
      else if (text[at + 1] === '"') field += text[at++];
      else quoted = false;
    } else if (character === '"' && (field === "" || field === " ")) {
      quoted = true;
      field = "";
    } else if (character === delimiter) {
      row.push(field);
      field = "";
    } else if (character === "\n" || character === "\r") {
      if (row.length || field) yield [...row, field];
      row = [];
      field = "";
    } else {
      field += character;
    }
  }
  if (!cut && (row.length || field)) yield [...row, field];
}

function firstRows(text, delimiter, cut, limit) {
  const rows = [];
  for (const row of rowsOf(text, delimiter, cut)) {
    if (rows.push(row) === limit) break;
  }
  return rows;
}

/** Above all, how many rows are as wide as the header, which decimal commas do not split. */
function fitOf(text, delimiter, cut) {
  const widths = firstRows(text, delimiter, cut, ROWS_TO_GUESS_FROM).map((row) => row.length);
  const split = widths.filter((width) => width > 1);
  const fitting =
    widths[0] > 1 ? split.filter((width) => width === widths[0] || width === widths[0] + 1) : [];
  return fitting.length + split.length / (ROWS_TO_GUESS_FROM + 1);
}

function guessDelimiter(text, cut) {
  const fits = DELIMITERS.map((delimiter) => fitOf(text, delimiter, cut));
  return DELIMITERS[fits.indexOf(Math.max(...fits))];
}

/** The last of the leading comments may be the header, as in VCF and BED, or "# of reads,sample". */
function isHeader(comment, body, delimiter) {
  const [width, next] = [comment, body].map(
    (text) => firstRows(text, delimiter, false, 1)[0]?.length,
  );
  return width > 1 && width === next && !comment.includes(`${delimiter} `);
}

/** R gives the column of row names no heading. A delimiter at each line's end only looks so. */
const hasRowNames = (header, rows) =>
  header.length > 1 &&
  rows.every((row) => row.length === header.length + 1) &&
  rows.some((row) => row.at(-1));

/** The comments, the header, at most `limit` rows, and whether there are more. */
export function parseTable(text, cut, limit) {
  const [head, declared, remarks] = /^(?:sep=(.)\r?\n)?((?:#.*(?:\r\n|\r|\n))*)/i.exec(text);
  let body = text.slice(head.length);
  const delimiter = declared ?? guessDelimiter(body, cut);
  const comments = remarks.split(/[\r\n]+/).filter(Boolean);
  if (isHeader(comments.at(-1) ?? "", body, delimiter)) body = `${comments.pop()}\n${body}`;
  const [header = [], ...rows] = firstRows(body, delimiter, cut, limit + 2);
  if (hasRowNames(header, rows)) header.unshift("");
  return {
    comments: comments.join("\n"),
    header,
    rows: rows.slice(0, limit),
    more: cut || rows.length > limit,
  };
}
