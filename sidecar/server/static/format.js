// Figures as people read them.

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export const count = (value) => value.toLocaleString("en");
export const tokens = (value) => compact.format(value).replace("K", "k");
export const plural = (value, noun, nouns = `${noun}s`) => `${count(value)} ${value === 1 ? noun : nouns}`;
export const share = (part, whole) => (whole ? `${Math.round((100 * part) / whole)}%` : "–");
export const clock = (time) => new Date(time).toLocaleTimeString([], { hour12: false });
export const words = (name) => name.replaceAll("_", " ");
export const route = ({ provider, model }) => `${provider}/${model}`;

export function usd(value) {
  if (value == null) return "unpriced";
  if (value > 0 && value < 0.00005) return "<$0.0001";
  const digits = value > 0 && value < 0.1 ? 4 : 2;
  return `$${value.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits })}`;
}

export function duration(ms) {
  if (ms == null) return "–";
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 90e3) return `${+(ms / 1000).toFixed(ms < 10e3 ? 1 : 0)} s`;
  if (ms < 90 * 60e3) return `${+(ms / 60e3).toFixed(ms < 600e3 ? 1 : 0)} min`;
  return `${+(ms / 3600e3).toFixed(1)} h`;
}
