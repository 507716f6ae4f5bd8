// localStorage, or this tab's memory where the browser forbids that.

const memory = new Map();

export function recall(name) {
  try {
    return localStorage.getItem(`sandkeep.${name}`);
  } catch {
    return memory.get(name);
  }
}

export function remember(name, value) {
  try {
    localStorage.setItem(`sandkeep.${name}`, value);
  } catch {
    memory.set(name, value);
  }
}
