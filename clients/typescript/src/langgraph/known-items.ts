import { isContainer } from "../documents/tree.ts";
import { hasShape, type Shape, shapeOf } from "./shapes.ts";

/** What any object of this shape is as JSON. */
export interface Known {
  json: unknown;
  shape: Shape;
  /** Whether the shape is that which loading the JSON gives. */
  isLoaded: boolean;
  /** What came after it when its list was last loaded or saved. */
  next: Known | undefined;
}

/** Each load makes new objects, and a weak entry for every one of them would keep the collector busy. */
const REMEMBERED_EVERY = 16;

/** Tells, without serializing, what an item of a list that was loaded or saved before is as JSON. */
export class KnownItems {
  readonly #byObject = new WeakMap<object, Known>();
  readonly #byJson = new WeakMap<object, Known>();

  /** `previous` is what the item before it turned out to be. Identity only suggests: the shape decides. */
  find(item: object, previous: Known | undefined): Known | undefined {
    const expected = previous?.next;
    if (expected && hasShape(item, expected.shape)) return expected;
    const known = this.#byObject.get(item);
    if (!known || known === expected || !hasShape(item, known.shape)) return undefined;
    if (previous) previous.next = known;
    return known;
  }

  saved(item: object, shape: Shape, json: unknown, previous: Known | undefined): Known {
    const known = { json, shape, isLoaded: false, next: undefined };
    this.#byObject.set(item, known);
    if (previous) previous.next = known;
    return known;
  }

  loaded(items: readonly unknown[], sources: readonly unknown[]): void {
    let previous: Known | undefined;
    for (let at = 0; at < items.length; at++) {
      const [item, json] = [items[at], sources[at]];
      const known = isContainer(item) ? this.#loadedAs(item, json as object, previous) : undefined;
      if (known && (!previous || at % REMEMBERED_EVERY === 0)) this.#byObject.set(item as object, known);
      if (previous) previous.next = known;
      previous = known;
    }
  }

  #loadedAs(item: object, json: object, previous: Known | undefined): Known | undefined {
    const known = previous?.next?.json === json ? previous.next : this.#byJson.get(json);
    if (known?.isLoaded) return known;
    const shape = shapeOf(item);
    if (!shape) return undefined;
    const fresh = { json, shape, isLoaded: true, next: undefined };
    this.#byJson.set(json, fresh);
    return fresh;
  }
}
