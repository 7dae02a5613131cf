"""What the workbench asks of the API. Tasks run in this process, in place of a worker."""

import pytest

from autoaxiom_api.pages import examples
from autoaxiom_api.views import Cost
from tests.support.commands import ROOT, TANK
from tests.support.fitting import fit_of
from tests.support.web import idle_app, refusal


@pytest.fixture(scope="module")
def http(tmp_path_factory):
    with idle_app(home=tmp_path_factory.mktemp("home")) as http:
        http.app.state.controller.compute = lambda task, job, **_: task(job)
        yield http


def upload(http, text):
    return http.post("/v1/datasets", content=text).json()["id"]


def succeeded(http, spec, result):
    id, store = http.post("/v1/experiments", json=spec).json()["id"], http.app.state.controller.store
    store.claim("test", 60, only=[id]).succeed(result, Cost())
    return id


@pytest.mark.parametrize("kind", ["evolution", "simulation"])
def test_a_mistake_in_a_text_has_its_field_and_line(http, kind):
    for field, fields in (("law", {"law": "x = 1\nvalve = * 2"}), ("source", {"source": "\nvalve = * 2"})):
        answer = http.post("/v1/experiments", json={"kind": kind, "source": TANK} | fields)
        assert refusal(answer, 422).startswith(f"{field}:2:9: ")
        (detail,) = answer.json()["error"]["details"]
        assert (detail["field"], detail["line"], detail["column"]) == (field, 2, 9)


def test_a_refusal_names_fields_and_not_flags(http):
    spec = {"kind": "regression", "dataset": upload(http, "x;y\n1,001;2\n2,001;3\n3,001;4\n")}
    message = refusal(http.post("/v1/experiments", json=spec), 422)
    assert "`decimal` comma" in message and "--" not in message


def test_a_table_is_previewed_as_it_is_read(http):
    id = upload(http, "Title\n\nx;site;y\n1,5;a;1\n;b;2\n3,5;c;oops\n4,5;d;4\n")
    preview = http.get(f"/v1/datasets/{id}/preview").json()
    x, site, y = preview["columns"]
    assert preview["rows"] == 4 and preview["notes"]
    assert (x["first"], x["range"], x["gaps"]) == ([1.5, None, 3.5, 4.5], [1.5, 4.5], 1)
    assert (site["holds"], site["fault"]) == ("text", None) and "line 6" in y["fault"]
    assert "not an xlsx" in refusal(http.get(f"/v1/datasets/{id}/preview?sheet=one"), 422)
    assert "not an xlsx" in http.get(f"/new?dataset={id}&sheet=one").text


def test_a_long_logs_signals_are_its_columns(http):
    rows = "".join(f"{t},pump,{t % 2}\n{t},level,{t / 2}\n" for t in range(9))
    preview = http.get(
        f"/v1/datasets/{upload(http, 'time,tag,value' + chr(10) + rows)}/preview?as=log"
    ).json()
    columns = {column["name"]: column for column in preview["columns"]}
    assert columns["time"]["holds"] == "index" and columns["level"]["first"] == [0, 0.5, 1, 1.5, 2]


def test_any_formula_of_any_target_is_exported_and_gone_on_from(http):
    columns = {"x": [*range(1, 13)], "a": [*range(2, 26, 2)], "b": [x * x for x in range(1, 13)]}
    fit = fit_of(columns, target=("a", "b"), evaluations=2000).model_dump(mode="json")
    id = succeeded(http, {"kind": "regression", "dataset": upload(http, "x,a\n1,2\n2,4\n3,6\n")}, fit)
    route = f"/v1/experiments/{id}/export?to=sympy"
    for each in (fit, *fit["others"]):
        for entry in each["front"]:
            assert (
                http.get(f"{route}&target={each['target']}&size={entry['size']}").text.strip()
                == entry["sympy"]
            )
    assert "it has a, b" in refusal(http.get(f"{route}&target=c"), 422)
    assert "no formula of size 99" in refusal(http.get(f"{route}&size=99"), 422)
    assert 'name="earlier"' in http.get(f"/new?from={id}").text


def test_a_law_is_exported_from_the_front(http):
    result = {"law": "valve = level / 10", "front": [{"size": 1, "law": "valve = 0.25"}]}
    route = f"/v1/experiments/{succeeded(http, {'kind': 'evolution', 'source': TANK}, result)}/export?to=c"
    assert "0.25" in http.get(f"{route}&size=1").text and "0.25" not in http.get(route).text
    for query, cause in (
        ("size=2", "it has 1"),
        ("size=1&baseline=half", "not both"),
        ("target=y", "regression"),
    ):
        assert cause in refusal(http.get(f"{route}&{query}"), 422)


def test_every_example_that_is_offered_reads_without_a_mistake(http):
    assert {"autoscaler", "kiln"} <= set(examples.domains())
    for name, about in examples.domains().items():
        source = http.get(f"/new/examples/{name}.axiom").text
        assert about and http.post("/new/outline", json={"source": source}).status_code == 200, name
    assert http.get("/new/examples/incubator.csv").content == (ROOT / "examples/incubator.csv").read_bytes()
