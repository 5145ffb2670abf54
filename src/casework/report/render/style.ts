// Severities run from dark to light and always carry their name, so that they survive greyscale.
const SANS = `Inter, "Segoe UI", "Helvetica Neue", "Liberation Sans", Arial, "DejaVu Sans", sans-serif`;

export const styleSheet = (marking: 'Confidential' | 'Public'): string => `
:root { --ink: #1b2430; --soft: #556070; --rule: #d3d9e0; --wash: #f4f6f8; --navy: #17365d; }
* { box-sizing: border-box; print-color-adjust: exact; -webkit-print-color-adjust: exact; }
html { font: 15px/1.55 ${SANS}; color: var(--ink); background: #e9ecf0; }
body { max-width: 60rem; margin: 2rem auto; padding: 4rem 4.5rem; background: #fff; box-shadow: 0 1px 6px #0002; overflow-wrap: break-word; }
h1, h2, h3, h4 { line-height: 1.25; break-after: avoid; }
h1, h2 { font-family: Charter, "Iowan Old Style", Georgia, "DejaVu Serif", serif; font-weight: 400; color: var(--navy); }
h1 { font-size: 2.9rem; margin: 1.2rem 0 .4rem; letter-spacing: -.02em; }
h2 { font-size: 1.6rem; margin: 2.8rem 0 1rem; padding-bottom: .4rem; border-bottom: 1.5px solid var(--navy); }
h2 span { display: inline-block; min-width: 1.9rem; margin-right: .8rem; color: var(--soft); }
h3 { font-size: 1.02rem; margin: 1.6rem 0 .5rem; }
h4, th, .marking { font-size: .74rem; letter-spacing: .07em; text-transform: uppercase; color: var(--soft); }
h4 { margin: 1.2rem 0 .3rem; }
p { margin: 0 0 .8rem; white-space: pre-wrap; orphans: 3; widows: 3; }
a { color: var(--navy); text-decoration: none; }
code, pre, .proof { font-family: ui-monospace, "SF Mono", Consolas, "DejaVu Sans Mono", monospace; font-size: .9em; white-space: pre-wrap; overflow-wrap: anywhere; }
pre, .proof { margin: .4rem 0 .8rem; padding: .7rem .9rem; font-size: .8rem; line-height: 1.45; background: var(--wash); border: 1px solid var(--rule); }
pre.short, .proof { break-inside: avoid; }
ul, ol { margin: 0 0 .8rem; padding-left: 1.5rem; }
li > p { margin-bottom: .3rem; }
p code { padding: 0 .15em; background: var(--wash); }
blockquote { margin: 0 0 .8rem; padding-left: .9rem; border-left: 3px solid var(--rule); }
.proof mark { background: #fff1b8; color: inherit; box-shadow: 0 0 0 .13em #fff1b8; font-weight: 700; }
summary { margin: .15rem 0; font: italic .8rem ${SANS}; color: var(--soft); cursor: pointer; }
figure { margin: .6rem 0 1rem; break-inside: avoid; }
figure img { display: block; max-width: 100%; margin-bottom: .4rem; border: 1px solid var(--rule); }
.caption, figcaption { font-size: .8rem; color: var(--soft); break-before: avoid; }
.caption { margin-top: -.4rem; }
.firm { display: flex; flex-wrap: wrap; gap: .4rem 1rem; align-items: center; margin-bottom: 3rem; font-size: 1.15rem; }
.firm img { max-width: 14rem; max-height: 3.4rem; }
.firm .marking { margin-left: auto; }
.annex, .annex :is(dl, table, .note) { font-size: .84rem; }
.annex h3 { margin-top: 1.2rem; }
.annex dl { break-inside: auto; }
.annex td { padding-block: .22rem; }
.annex svg { max-width: 36rem; margin-block: .4rem; }
.note { margin-top: .7rem; padding-left: .8rem; border-left: 3px solid var(--rule); font-size: .88rem; color: var(--soft); break-inside: avoid; }
header { border-top: .6rem solid var(--navy); padding-top: 1.4rem; }
.marking { font-weight: 700; letter-spacing: .16em; }
.subject { font-size: 1.5rem; color: var(--soft); margin-bottom: 2.2rem; }
header dl { font-size: 1rem; row-gap: .4rem; padding: 1.2rem 0; border-block: 1px solid var(--rule); }
nav ol { margin: 0; padding: 0; list-style: none; line-height: 1.9; }
nav span { display: inline-block; width: 1.8rem; color: var(--soft); }
nav h4 { margin: 2rem 0 .6rem; }
dl { display: grid; grid-template-columns: 10.5rem minmax(0, 1fr); gap: .2rem 1rem; margin: .4rem 0 .9rem; font-size: .92rem; break-inside: avoid; }
dt { color: var(--soft); }
dd { margin: 0; white-space: pre-wrap; }
table { width: 100%; margin: .4rem 0 1rem; border-collapse: collapse; font-size: .88rem; }
th, td { padding: .4rem .9rem .4rem 0; text-align: left; vertical-align: baseline; border-bottom: 1px solid var(--rule); }
th { border-bottom-color: var(--soft); white-space: nowrap; }
th:last-child, td:last-child { padding-right: 0; }
tr, table.short { break-inside: avoid; }
td { overflow-wrap: anywhere; }
td.tight, td.tight code, .number { white-space: nowrap; font-variant-numeric: tabular-nums; }
.number { text-align: right; }
.badge { display: inline-block; min-width: 5.4rem; padding: .16rem .4rem; border: 1px solid transparent; border-radius: 2px; font-size: .7rem; font-weight: 700; letter-spacing: .06em; text-align: center; text-transform: uppercase; white-space: nowrap; }
.critical { background: #560b18; color: #fff; }
.high { background: #c23b1c; color: #fff; }
.medium { background: #f0a93b; color: #1b2430; }
.low { background: #cfe2f3; color: #1b2430; }
.info, .none { background: #fff; color: var(--soft); border-color: #9aa4b1; }
.tally { display: grid; grid-template-columns: repeat(5, 1fr); gap: .6rem; margin: 1.2rem 0 1.4rem; break-inside: avoid; }
.tally div { padding: .7rem .2rem; border: 1px solid transparent; border-radius: 2px; text-align: center; font-size: .74rem; letter-spacing: .07em; text-transform: uppercase; }
.tally .none, .tally .info { border: 1px solid var(--rule); }
.tally .info { border-color: var(--soft); color: var(--ink); }
.tally b { display: block; font-size: 2rem; line-height: 1.2; letter-spacing: 0; }
article { margin: 1.4rem 0 2.4rem; }
article.short { break-inside: avoid; }
article h3 { display: flex; gap: .9rem; align-items: baseline; margin: 0 0 .8rem; padding: .7rem .9rem; font-size: 1.08rem; background: var(--wash); }
article h3 .id { color: var(--soft); white-space: nowrap; }
article h3 .title { flex: 1; overflow-wrap: anywhere; }
article dl { break-before: avoid; }
svg { display: block; width: 100%; margin: 1rem 0; break-inside: avoid; }
svg text { font-size: 10.5px; fill: var(--soft); }
.grid { stroke: var(--rule); }
.allowed { fill: var(--navy); }
.blocked { fill: url(#hatch); stroke: #b3401a; stroke-width: .7; }
.stop { stroke: #000; stroke-width: 1.3; stroke-dasharray: 4 3; }
.graph { margin: 1rem 0; padding: 0; list-style: none; font-size: .88rem; }
.graph li { display: flex; overflow: hidden; break-inside: avoid; }
.graph div { flex: 1; min-width: 0; padding: 0 0 .5rem .5rem; overflow-wrap: anywhere; }
.graph small { display: block; font-size: .8rem; color: var(--soft); }
.graph code { white-space: normal; }
.graph i { position: relative; flex: none; width: min(1.35rem, 4vw); font-style: normal; }
.graph i::before, .graph i::after { content: ""; position: absolute; left: 50%; border: 0 solid #8793a2; }
.graph :is(.line, .tee, .end, .opens)::before { top: 0; bottom: 0; border-left-width: 1px; }
.graph i.end::before { height: .68rem; }
.graph i.opens::before { top: .68rem; }
.graph :is(.tee, .end)::after { top: .68rem; right: 0; border-top-width: 1px; }
.mark b { position: relative; display: grid; place-content: center; height: 1.35rem; border: 1px solid var(--soft); border-radius: 2px; background: #fff; }
.succeeded .mark b { border-color: var(--navy); background: var(--navy); color: #fff; }
.out_of_scope .mark b { border-color: #b3401a; color: #b3401a; }
.unexplored .mark b { border-style: dashed; }
@media screen and (max-width: 720px) {
  body { margin: 0; padding: 1.5rem 1rem; }
  h1 { font-size: 2rem; }
  article h3 { flex-wrap: wrap; gap: .3rem .9rem; }
  article h3 .title { flex-basis: 100%; order: 1; }
  .tally { gap: .25rem; }
  .tally div { font-size: .62rem; letter-spacing: 0; }
  dl { grid-template-columns: 7rem minmax(0, 1fr); }
  table, tbody, tr { display: block; }
  thead, td:empty { display: none; }
  tr { padding: .45rem 0; border-top: 1px solid var(--rule); }
  td, .annex td { display: grid; grid-template-columns: 7rem minmax(0, 1fr); gap: 1rem; padding: .1rem 0; border: 0; }
  td::before { content: attr(data-label); color: var(--soft); }
  td.tight, td.tight code, td.number { white-space: normal; text-align: left; }
}
@page {
  size: A4;
  margin: 20mm 19mm 22mm;
  @bottom-left { content: "${marking}"; font: 7.5pt ${SANS}; color: #556070; }
  @bottom-right { content: "Page " counter(page) " of " counter(pages); font: 7.5pt ${SANS}; color: #556070; }
}
@media print {
  html { font-size: 9.3pt; background: none; }
  body { max-width: none; margin: 0; padding: 0; box-shadow: none; }
  header { break-after: page; }
  header h1 { margin-top: 45mm; font-size: 3.3rem; }
  header dl { margin: 16mm 0 22mm; }
  figure img { max-height: 120mm; }
  summary { list-style: none; }
  summary::after { content: " not printed"; }
  .page { break-before: page; }
  .page h2, header + main section:first-child h2 { margin-top: 0; }
  h2 + p { break-inside: avoid; }
  h2 + p:not(:last-child) { break-after: avoid; }
  .note { break-before: avoid; }
}
`;
