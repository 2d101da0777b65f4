inflated-effort: rejected (state-count)
paid-run-on-a-retired-claim: rejected (retired-claim)
retired-at-an-invented-frame: rejected (stop-rule-entry)
retired-short-of-the-threshold: rejected (stop-rule-terms)
retired-with-fewer-actions: rejected (stop-rule-terms)
stop-rules: holds
threshold-fitted-to-an-earlier-search: rejected (stop-rule-late)
threshold-registered-late: rejected (stop-rule-late)
