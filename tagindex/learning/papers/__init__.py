"""HashTCP (CIKM 2013) and BCE-FIT (ECCV 2014), which differ only in their similarity terms."""

from tagindex.learning.papers.algorithm import PaperFit, fit

__all__ = ["PaperFit", "fit"]
