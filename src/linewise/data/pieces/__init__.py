"""Tables that arrive in pieces, from files, queries or a cluster: typed, numbered and audited."""
