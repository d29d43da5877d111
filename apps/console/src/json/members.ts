import { tokensOf } from "@statekeel/client/json";

/** JSON is handled as text, a level at a time. So numbers stay as they were written, and only what is shown is read. */

export interface Member {
  name: string;
  json: string;
}

export const isObject = (json: string): boolean => json[0] === "{";
export const isArray = (json: string): boolean => json[0] === "[";

export function membersOf(json: string): Member[] {
  const members: Member[] = [];
  let [depth, name, valueAt] = [0, "", 1];
  for (const [start, end] of tokensOf(json)) {
    const token = end - start === 1 ? json[start] : "";
    if (depth === 1 && token === ":") {
      [name, valueAt] = [JSON.parse(json.slice(valueAt, start)), end];
    } else if (depth === 1 && (token === "," || token === "}" || token === "]")) {
      const value = json.slice(valueAt, start).trim();
      if (value) members.push({ name: isArray(json) ? String(members.length) : name, json: value });
      valueAt = end;
    }
    if (token === "{" || token === "[") depth++;
    else if (token === "}" || token === "]") depth--;
  }
  return members;
}
