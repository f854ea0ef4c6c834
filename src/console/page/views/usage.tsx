import { visible } from "../../../base/visible.js";
import { Empty, ErrorMessage } from "../parts.js";
import { useCall } from "../use-call.js";

const COLOURS = 5;
const DAYS = 14;
const REST_MS = 5000;

interface Series {
  name: string;
  /** One for each day. */
  values: number[];
}

const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);
const brief = (value: number) => value.toLocaleString([], { notation: "compact", maximumFractionDigits: 1 });

export function Usage() {
  const now = new Date();
  const midnight = (day: number) =>
    new Date(now.getFullYear(), now.getMonth(), now.getDate() - DAYS + 1 + day).getTime();
  const { data, error } = useCall("usage", { since: midnight(0) }, { restMs: REST_MS });
  if (!data) return <ErrorMessage error={error} />;
  const days = Array.from({ length: DAYS }, (_, day) => ({ from: midnight(day), to: midnight(day + 1) }));
  const byDay = <Row extends { time: number }>(rows: Row[], amount: (row: Row) => number) =>
    days.map(({ from, to }) => sum(rows.filter(({ time }) => time >= from && time < to).map(amount)));
  const models = [...new Set(data.tokens.map(({ model }) => model))].sort();
  const tokens = models.map((name) => ({
    name: visible(name),
    values: byDay(data.tokens, (row) => (row.model === name ? row.tokens : 0)),
  }));
  const calls = { name: "Calls", values: byDay(data.served, (row) => row.calls) };
  if (models.length === 0 && sum(calls.values) === 0) {
    return (
      <Empty title="Nothing used yet">Once a model works here, this shows what Codex cost and what was free.</Empty>
    );
  }
  const dates = days.map(({ from }) => new Date(from).toLocaleDateString([], { day: "numeric", month: "short" }));
  return (
    <>
      <div class="pair">
        <Chart title="Codex tokens" dates={dates} series={tokens} firstColour={1} />
        <Chart title="Calls served without Codex" dates={dates} series={[calls]} firstColour={0} />
      </div>
      <p class="muted">{data.allowance}</p>
      <details class="panel">
        <summary>As a table</summary>
        <table class="rows">
          <thead>
            <tr>
              <th>Day</th>
              {[...tokens, calls].map(({ name }) => (
                <th key={name} class="number">
                  {name}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {dates.map((date, index) => (
              <tr key={date}>
                <td>{date}</td>
                {[...tokens, calls].map(({ name, values }) => (
                  <td key={name} class="number">
                    {values[index]?.toLocaleString()}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </details>
    </>
  );
}

function Chart(props: { title: string; dates: string[]; series: Series[]; firstColour: number }) {
  const { title, dates, series, firstColour } = props;
  const totals = dates.map((_, day) => sum(series.map(({ values }) => values[day] ?? 0)));
  const highest = Math.max(...totals);
  const colour = (index: number) => `var(--series-${(firstColour + index) % COLOURS})`;
  return (
    <section class="panel chart">
      <h2>{title}</h2>
      <p>
        <strong>{brief(sum(totals))}</strong> <span class="muted">in {dates.length} days</span>
      </p>
      <p class="axis">{brief(highest)}</p>
      <div class="bars" role="img" aria-label={`${title} by day. The table below has the figures.`}>
        {dates.map((date, day) => (
          <div key={date} title={`${date}: ${totals[day]?.toLocaleString()}`}>
            {series.map(({ name, values }, index) => (
              <div
                key={name}
                style={{ height: `${(100 * (values[day] ?? 0)) / (highest || 1)}%`, background: colour(index) }}
              />
            ))}
          </div>
        ))}
      </div>
      <p class="axis">
        <span>{dates[0]}</span>
        <span>{dates.at(-1)}</span>
      </p>
      <ul class="legend">
        {series.map(({ name, values }, index) => (
          <li key={name} style={{ "--colour": colour(index) }}>
            {name} <span class="muted">{brief(sum(values))}</span>
          </li>
        ))}
      </ul>
    </section>
  );
}
