export function quantile(values, fraction) {
  const sorted = Float64Array.from(values).sort();
  return sorted[Math.round((sorted.length - 1) * fraction)];
}

export function median(values) {
  return quantile(values, 0.5);
}
