bounded-relabelled-proved: rejected (verdict-scope)
bounded-relabelled-proved-without-bounds: rejected (case-cover)
falsify-bounded: holds
