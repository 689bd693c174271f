"""How work runs: the cluster, the plan, its execution, and the decoder processes."""
