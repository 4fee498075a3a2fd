const TAIL_DIGITS = 4;
const TAIL_END = 10 ** TAIL_DIGITS;
const ZERO = 48;

/** Writes a rising run of IDs in decimal. Neighbours share all but their last digits, so only those are worked out. */
export class DecimalRun {
  private head = '';
  private tail = TAIL_END;

  /** The text of the ID `step` above the last one, or undefined when that takes a `restart`. */
  advance(step: number): string | undefined {
    const tail = this.tail + step;
    if (tail >= TAIL_END) return undefined;
    this.tail = tail;
    return (
      this.head +
      String.fromCharCode(
        ZERO + ((tail / 1000) | 0),
        ZERO + (((tail / 100) | 0) % 10),
        ZERO + (((tail / 10) | 0) % 10),
        ZERO + (tail % 10),
      )
    );
  }

  restart(id: bigint): string {
    const text = id.toString();
    this.head = text.slice(0, -TAIL_DIGITS);
    this.tail = text.length > TAIL_DIGITS ? Number(text.slice(-TAIL_DIGITS)) : TAIL_END;
    return text;
  }
}
