import { Signal } from "@preact/signals";

/** A view is named in the URL's fragment, so that it can be shared, and no key reaches a proxy's log. */
export type Fields = Record<string, string | undefined>;

function current(): { page: string; fields: Fields } {
  const [, page = "", query = ""] = /^#\/([^?]*)\??(.*)$/s.exec(location.hash) ?? [];
  return { page, fields: Object.fromEntries(new URLSearchParams(query)) };
}

export const route = new Signal(current());
addEventListener("hashchange", () => {
  route.value = current();
});

export function linkTo(page: string, fields: Fields = {}): string {
  const query = String(
    new URLSearchParams(Object.entries(fields).filter(([, value]) => value) as string[][]),
  ).replaceAll("%2F", "/");
  return `#/${page}${query && `?${query}`}`;
}

/** A form's submit handler, which goes to the view that its fields name. */
export function submitTo(
  page: string,
  adjust: (fields: Fields) => Fields = (fields) => fields,
): (event: Event) => void {
  return (event) => {
    event.preventDefault();
    location.hash = linkTo(
      page,
      adjust(Object.fromEntries(new FormData(event.currentTarget as HTMLFormElement) as never)),
    );
  };
}
