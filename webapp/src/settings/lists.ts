/** What a person typed as a list. */
export function entries(text: string, separator: RegExp = /[\s,]+/) {
  return text
    .split(separator)
    .map((entry) => entry.trim())
    .filter(Boolean);
}
