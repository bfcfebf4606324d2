// Numbers, dates and names as people read them.

const number = (value) => value.toLocaleString("en");
const capital = (text) => text[0].toUpperCase() + text.slice(1);
const count = (size, one, many = `${one}s`) => `${number(size)} ${size === 1 ? one : many}`;
const sum = (entries, value) => entries.reduce((total, entry) => total + value(entry), 0);
const className = (name) => name || "No class";

/** Puts "skill 2" before "skill 10". */
const naturally = new Intl.Collator("en", { numeric: true }).compare;

/** A share as a percentage, which reads 0 or 100 only if it is. */
function percent(share) {
  const whole = Math.round(share * 100);
  return `${share > 0 && share < 1 ? Math.min(Math.max(whole, 1), 99) : whole}%`;
}

const DAYS = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium" });
const MOMENTS = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "short" });

/** These take seconds since 1970, and use the reader's time zone. */
const day = (seconds) => (seconds === null ? "" : DAYS.format(seconds * 1000));
const moment = (seconds) => (seconds === null ? "" : MOMENTS.format(seconds * 1000));

/** A function that tells whether a name holds the query, whatever the case and accents. */
function matcher(query = "") {
  if (/^".+"$/s.test(query)) return (name) => name === query.slice(1, -1);
  const plain = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
  const sought = plain(query.trim());
  return (name) => !sought || plain(name).includes(sought);
}
