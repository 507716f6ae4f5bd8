// What a file's name says of how to show it.

const LANGUAGES = new Map([
  ["py", "python"],
  ["sh", "bash"],
  ["json", "json"],
  ["ipynb", "json"],
]);

const extensionOf = (name) => /\.(\w+)(?:\.gz)?$/.exec(name.toLowerCase())?.[1];

export function kindOf(name) {
  if (/\.(png|jpe?g|gif|webp|svg)$/i.test(name)) return "image";
  return ["csv", "tsv", "tab"].includes(extensionOf(name)) ? "table" : "file";
}

export const languageOf = (name) => LANGUAGES.get(extensionOf(name));
