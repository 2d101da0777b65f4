action-that-no-reply-asked-for: rejected (re-execution)
answer-leaked-in-a-prior: rejected (prior-admission)
answer-leaked-in-the-prompt: rejected (re-execution)
hidden-delivery: rejected (re-execution)
mind: holds
phantom-control: rejected (prior-admission)
raised-tier: rejected (prior-tier)
relabelled-cause: rejected (miss-cause)
trial-without-a-conflict: rejected (prior-trial)
