import { eachPatchAppliesOnce } from "./checkers/patches.ts";
import { exactlyWhatWasPurgedIsGone, retentionTakesOnlyWhatIsOld } from "./checkers/purges.ts";
import {
  acknowledgedWritesSurvive,
  everyRecordIsLinearizable,
  neverTwoWinners,
  rebuiltViewsEqualLiveOnes,
  theFeedHasEachChangeOnce,
} from "./checkers/records.ts";
import {
  aRepeatGetsTheFirstAnswer,
  commitsAreWhole,
  equalRivalsHaveOneWinner,
  noIncrementIsLostOrDoubled,
} from "./checkers/rivalry.ts";
import { aScopedMirrorEqualsTheStore, aScopedTokenStaysInItsScope } from "./checkers/scopes.ts";
import type { History } from "./history.ts";

/** Each returns what it found wrong, judging only by the contract and by what clients saw. */
export const CHECKERS = {
  acknowledgedWritesSurvive,
  everyRecordIsLinearizable,
  neverTwoWinners,
  rebuiltViewsEqualLiveOnes,
  exactlyWhatWasPurgedIsGone,
  theFeedHasEachChangeOnce,
  aRepeatGetsTheFirstAnswer,
  commitsAreWhole,
  equalRivalsHaveOneWinner,
  noIncrementIsLostOrDoubled,
  eachPatchAppliesOnce,
  retentionTakesOnlyWhatIsOld,
  aScopedMirrorEqualsTheStore,
  aScopedTokenStaysInItsScope,
};

/** The first few faults under the name of each checker that found any. Empty if the promises held. */
export function judge(history: History): Record<string, string[]> {
  const verdicts = Object.entries(CHECKERS).map(([name, checker]) => [name, checker(history).slice(0, 5)]);
  return Object.fromEntries(verdicts.filter(([, faults]) => faults.length > 0));
}
