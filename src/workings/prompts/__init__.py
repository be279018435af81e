"""Words to and from a model: prompt packs, reading replies, and advice on failures."""
