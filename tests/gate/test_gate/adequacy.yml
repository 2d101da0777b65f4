adequacy: holds
dropped-losses: rejected (adequacy-schedule)
dropped-seed: rejected (adequacy-schedule)
losses-scored-as-wins: rejected (adequacy-referee)
lowered-search-budget: rejected (adequacy-rerun)
model-as-its-own-reference: unchecked
rejected-model-said-to-hold: rejected (adequacy-verdict)
repeated-seed: rejected (adequacy-rerun)
swapped-model: rejected (adequacy-rerun)
widened-margin: rejected (adequacy-terms)
