import { readFileSync } from 'node:fs';
import { LuaFactory, LuaType } from 'wasmoon';

const BUFFER_BYTES = 1 << 16;
const ONE_COMMAND = 'return redis.call(unpack(ARGV))';

/** A database that is never written to. Copying it is a flush. */
export const EMPTY = 'empty';

/** Runs Redis scripts on named databases. It calls Lua's C API directly, because wasmoon's wrappers are slow. */
export class LuaVm {
  #scriptNames = new Map();

  static async start() {
    const factory = new LuaFactory();
    const engine = await factory.createEngine({ injectObjects: false, enableProxy: false });
    engine.doStringSync(readFileSync(new URL('redis.lua', import.meta.url), 'utf8'));
    return new LuaVm((await factory.getLuaModule()).module, engine.global.address);
  }

  constructor(wasm, state) {
    this.wasm = wasm;
    this.state = state;
    this.buffer = wasm._malloc(BUFFER_BYTES);
  }

  /** `args` are those of EVAL after the script. An empty `info` refuses INFO. */
  evaluate(database, source, { nowMs, info, isReadOnly }, args) {
    if (!this.#scriptNames.has(source)) {
      this.#scriptNames.set(source, String(this.#scriptNames.size));
      this.#call(['define', this.#scriptNames.get(source), source]);
    }
    return this.#call(['evaluate', database, this.#scriptNames.get(source), nowMs, info, isReadOnly, ...args]);
  }

  command(database, args, nowMs = 0) {
    return this.evaluate(database, ONE_COMMAND, { nowMs, info: '', isReadOnly: false }, [0, ...args]);
  }

  copy(from, to) {
    this.#call(['copy', from, to]);
  }

  reset() {
    this.#call(['reset']);
  }

  #bytes() {
    if (this.view?.buffer !== this.wasm.HEAPU8.buffer) this.view = Buffer.from(this.wasm.HEAPU8.buffer);
    return this.view;
  }

  #call(words) {
    const { wasm, state, buffer } = this;
    const texts = words.map(String);
    this.#bytes().latin1Write(texts.join('\0').concat('\0'), buffer, BUFFER_BYTES);
    wasm._lua_settop(state, 0);
    wasm._lua_checkstack(state, texts.length + 8);
    wasm._lua_getglobal(state, buffer);
    for (let index = 1, at = buffer; index < texts.length; index++) {
      at += texts[index - 1].length + 1;
      wasm._lua_pushlstring(state, at, texts[index].length);
    }
    if (wasm._lua_pcallk(state, texts.length - 1, 1, 0, 0, 0) !== 0) throw new Error(this.#top());
    return this.#top();
  }

  /** The value on top of the stack, as Redis would send it. */
  #top() {
    const { wasm, state } = this;
    const type = wasm._lua_type(state, -1);
    if (type === LuaType.Number) return Math.trunc(wasm._lua_tonumberx(state, -1, 0));
    if (type === LuaType.String) {
      const start = wasm._lua_tolstring(state, -1, this.buffer);
      const bytes = this.#bytes();
      return bytes.latin1Slice(start, start + bytes.readUInt32LE(this.buffer));
    }
    if (type !== LuaType.Table) return null;
    const items = [];
    for (let index = 1n; wasm._lua_rawgeti(state, -1, index) !== LuaType.Nil; index++) {
      items.push(this.#top());
      wasm._lua_settop(state, -2);
    }
    wasm._lua_settop(state, -2);
    return items;
  }
}
