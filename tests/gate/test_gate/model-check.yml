false-relabelled: rejected (model-verdicts)
model-changed-after-freezing: rejected (model-files)
model-changed-with-its-id: rejected (model-verdicts)
model-check: holds
transition-left-out: rejected (model-corpus)
withdrawal-hidden: rejected (model-revision)
