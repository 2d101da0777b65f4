module
public import Proofbook.Definitions
public import Proofbook.Soundness
public import Proofbook.Transfer
public import Proofbook.Planes
public import Proofbook.Certificate
