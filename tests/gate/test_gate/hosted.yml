actions-unseen-by-the-run: rejected (scorecard)
dropped-scorecard: rejected (scorecard)
edited-hosted-frame: rejected (replay)
hosted: holds
