"""From candidate tags to the answer: their scores, and the cut."""
