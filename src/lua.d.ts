// The build embeds lua/*.lua as text.
declare module '*.lua' {
  const source: string;
  export default source;
}
