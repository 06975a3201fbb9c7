// The report's data and the engineer's verdicts. The page joins this folder's scripts into one.
"use strict";

const $ = (id) => document.getElementById(id);
const report = JSON.parse($("data").textContent);
const findings = report.findings;

// Verdicts not yet applied by `insulator review` live in the browser, as {id: [verdict, the verdict it replaced]}.
const storageKey = `insulator verdicts ${location.pathname}`;
const pending = recall();
let unsaved = false;

for (const shot of report.shots) shot.findings = [];
for (const finding of findings) {
  finding.shot = report.shots[finding.shot];
  finding.shot.findings.push(finding);
  const [verdict, replaced] = pending[finding.id] ?? [];
  if (replaced !== finding.applied) delete pending[finding.id];
  finding.verdict = finding.id in pending ? verdict : finding.applied;
}

function recall() {
  try {
    return JSON.parse(localStorage.getItem(storageKey)) ?? {};
  } catch {
    return {};
  }
}

function setVerdict(finding, verdict) {
  finding.verdict = verdict;
  unsaved = true;
  pending[finding.id] = [verdict, finding.applied];
  try {
    localStorage.setItem(storageKey, JSON.stringify({ ...recall(), [finding.id]: pending[finding.id] }));
  } catch {
    // Storage is switched off or full. Leaving the page with unsaved verdicts still asks first.
  }
}

function saveVerdicts() {
  const judged = findings.filter((finding) => finding.verdict || finding.id in pending);
  const verdicts = Object.fromEntries(judged.map((finding) => [finding.id, finding.verdict]));
  const text = JSON.stringify({ version: report.verdictsVersion, verdicts }, null, 1);
  const href = URL.createObjectURL(new Blob([text], { type: "application/json" }));
  element("a", { href, download: "verdicts.json" }).click();
  unsaved = false;
}

// The same order as `collect_findings` and `rank_towers`, so that the ranking follows each verdict at once.
function worseFirst(a, b) {
  const grade = ({ label }) => (report.severity.includes(label) ? report.severity.indexOf(label) : report.severity.length);
  return grade(a) - grade(b) || (b.verdict === "confirmed") - (a.verdict === "confirmed") || b.score - a.score;
}

function rankTowers() {
  const byTower = new Map(report.towers.map((tower) => [tower.id, Object.assign(tower, { worst: null, count: 0 })]));
  for (const finding of findings) {
    const tower = byTower.get(finding.shot.tower);
    if (!tower || finding.verdict === "rejected") continue;
    tower.count += 1;
    if (!tower.worst || worseFirst(finding, tower.worst) < 0) tower.worst = finding;
  }
  for (const tower of report.towers) {
    tower.status = tower.worst ? "defects" : tower.inspected ? "no-findings" : "not-inspected";
  }
  const having = (status) => report.towers.filter((tower) => tower.status === status);
  const toVisit = having("defects").sort((a, b) => worseFirst(a.worst, b.worst));
  return [...toVisit, ...having("not-inspected"), ...having("no-findings")];
}
