import { figure } from './format.js';

const WIDTH = 760;
const MARGIN = 16;
const BARS_LEFT = 210;
/** Leaves room for the figure after the longest bar. */
const LONGEST_BAR = 470;
const ROW_HEIGHT = 21;
const PANEL_GAP = 18;
const COLORS = { ours: '#0b6bcb', peer: '#9aa4af', repeats: '#d1453b' };

/** Draws panels of `{ title, results }` as bars, each panel on its own linear scale from zero. */
export function drawChart(panels) {
  const shapes = [];
  let top = MARGIN;
  const text = (x, content, attributes = '') => `<text x="${x}" y="${top + 15}" ${attributes}>${content}</text>`;

  for (const { title, results } of panels) {
    const heading = `<tspan font-weight="bold">${title}</tspan><tspan dx="8" fill="#59636e">millions a second</tspan>`;
    shapes.push(text(MARGIN, heading, 'font-size="14"'));
    top += ROW_HEIGHT + 4;
    const bars = results.toSorted((a, b) => b.rate - a.rate);
    for (const { name, label, rate, count, duplicates } of bars) {
      const length = Math.max(1, Math.round((rate / bars[0].rate) * LONGEST_BAR));
      const color = duplicates > 0 ? COLORS.repeats : COLORS[name === 'slotflake' ? 'ours' : 'peer'];
      const note = duplicates > 0 ? `, of which ${figure((duplicates / count) * 100)}% are duplicates` : '';
      shapes.push(
        text(BARS_LEFT - 8, label, 'text-anchor="end"'),
        `<rect x="${BARS_LEFT}" y="${top + 3}" width="${length}" height="${ROW_HEIGHT - 6}" fill="${color}"/>`,
        text(BARS_LEFT + length + 6, `${figure(rate)}${note}`),
      );
      top += ROW_HEIGHT;
    }
    top += PANEL_GAP;
  }

  return `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${top}" viewBox="0 0 ${WIDTH} ${top}" role="img"
 font-family="system-ui, 'DejaVu Sans', sans-serif" font-size="13" fill="#1f2328">
<title>slotflake and its peers, in millions of IDs a second</title>
<rect width="100%" height="100%" rx="6" fill="#fff"/>
${shapes.join('\n')}
</svg>
`;
}
