"""The stages of guided clustering: views, graphs, merging, beliefs, suspects and questions."""
