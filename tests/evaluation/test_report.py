from dataclasses import replace
from html.parser import HTMLParser

import tagindex
from tagindex.evaluation import evaluate
from tests.planted import planted

SCRIPT = "<script>alert(1)</script>"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.elements, self.attributes, self.texts = [], set(), []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.elements.append(tag)
        self.attributes.update(name for name, _ in attrs)

    def handle_data(self, data):
        self.texts.append(data)


def test_the_report_is_one_page_with_its_plots_and_examples(tagger, held_out):
    evaluation = evaluate(tagger, held_out)
    html = evaluation.html()
    page = Page(html)
    assert page.elements.count("svg") == 4
    assert not page.attributes & {"src", "href"} and "url(" not in html and "@import" not in html
    worst = evaluation.as_json()["worst_tags"][0]["tag"]
    missed = next(example.item for example in evaluation.examples[worst] if example[0] == "missed")
    assert worst in missed.tags
    assert {worst, missed.id, missed.text} <= set(page.texts)


def test_tags_ids_and_texts_stay_text():
    items = planted(count=100, tags=4)
    items = replace(
        items,
        ids=[f'"><img src=x onerror=alert({row})>' for row in range(100)],
        content=[f"{text} </p></style><iframe>&amp;" for text in items.content],
        tags=[[SCRIPT if tag == "t0" else tag for tag in tags] for tags in items.tags],
    )
    page = Page(evaluate(tagindex.train(items.content, items.tags, bits=64), items).html())
    assert not {"script", "img", "iframe"} & set(page.elements)
    assert SCRIPT in page.texts
    assert set(items.ids) & set(page.texts) and set(items.content) & set(page.texts)
