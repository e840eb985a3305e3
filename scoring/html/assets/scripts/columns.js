// A turn as columns: what was said, and under it what one system, or each of two, made of it.

const LOOK_AHEAD = 20; // words, in search of where two spellings of a reference meet again

// `word` counts the reference's words before a step, so it names the same place for every system.
function stepsOf(turn) {
  const [said, heard] = [turn.said.split(" "), turn.heard.split(" ")];
  let words = 0;
  return [...turn.edits].map((edit, n) => {
    const word = said[n] ? words++ : words;
    return { edit, word, said: said[n], heard: heard[n], start: turn.starts[n] ?? null, confidence: turn.sure[n] };
  });
}

// Each system may take another branch of an alternation. How many words must each skip before two in a row agree?
function skips(words, others, i, j) {
  for (let total = 1; total <= LOOK_AHEAD; total++) {
    for (let skip = 0; skip <= total; skip++) {
      if ([0, 1].every((n) => words[i + skip + n] === others[j + total - skip + n])) return [skip, total - skip];
    }
  }
  return [1, 1];
}

// Pairs of steps, with null for a system that has no step there.
function paired(first, second) {
  const [words, others] = [first, second].map((steps) => steps.map((step) => step.said).filter(Boolean));
  const pairs = [];
  for (let i = 0, j = 0; i < first.length || j < second.length; ) {
    const [ours, theirs] = [first[i], second[j]];
    let takes = [ours, theirs];
    if (ours && theirs && ours.said !== theirs.said) {
      takes = ours.said && theirs.said ? skips(words, others, ours.word, theirs.word) : [!ours.said, !theirs.said];
    }
    pairs.push([takes[0] ? first[i++] : null, takes[1] ? second[j++] : null]);
  }
  return pairs;
}

// `versions` is a turn as each of the shown systems has it.
function columnsOf(versions) {
  const [first, second] = versions.map(stepsOf);
  let word = 0;
  return (second ? paired(first, second) : first.map((step) => [step])).map((steps) => {
    const present = steps.filter(Boolean);
    word = steps[0]?.word ?? word;
    return { steps, word, said: present[0].said, start: present.find((step) => step.start !== null)?.start ?? null };
  });
}
