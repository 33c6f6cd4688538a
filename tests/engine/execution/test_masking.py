import base64
import json
from urllib.parse import quote

import pydantic
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.execution.masking import Masker

SECRET = 'p@ss "wörd"/0123456789+abcdefghijklmnopqrstuvwxyz\\ABCDEFGHIJ'


@pytest.mark.parametrize(
    "spell",
    [
        str,
        repr,
        json.dumps,
        quote,
        lambda text: repr(text.encode()),
        lambda text: base64.b64encode(text.encode()).decode(),
    ],
)
def test_each_common_spelling_is_masked(spell):
    assert Masker([SECRET]).mask_text(spell(SECRET)).strip("b'\"") == "***"


@pytest.mark.parametrize("secret", ["hunter2-hunter2", "https://app:hunter2-hunter2@example.com/"])
@pytest.mark.parametrize("user", ["me", "app", "user"])
def test_a_password_is_masked_in_a_basic_auth_header(secret, user):
    header = base64.b64encode(f"{user}:hunter2-hunter2".encode()).decode()
    before, _, after = Masker([secret]).mask(header).partition("***")
    assert len(before) <= 7
    assert len(after.rstrip("=")) <= 1


def test_the_password_of_an_address_and_the_lines_of_a_key_are_masked_alone():
    masker = Masker(["postgres://app:hunter%402@db/x", "first line of a long key\nsecond line of a long key\n"])
    assert masker.mask(["hunter@2", "> second line of a long key"]) == ["***", "> ***"]


def test_data_keeps_its_shape_and_whatever_only_resembles_a_secret():
    masker = Masker(["https://example.com/token", "424242", "True"])
    value = {"https://example.com/token": [424242, 7, True, None], "page": "https://example.com/"}
    assert masker.mask(value) == {"***": ["***", 7, True, None], "page": "https://example.com/"}


def test_a_secret_that_a_library_shortened_is_masked():
    with pytest.raises(pydantic.ValidationError) as error:
        pydantic.TypeAdapter(int).validate_python(SECRET)
    assert "input_value='***...***'" in Masker([SECRET]).mask_text(str(error.value))


def test_text_that_was_cut_anywhere_shows_no_part_of_a_secret():
    data = SECRET.encode()
    for cut in range(1, len(data)):
        text = (data[cut:] + b"|" + data[:cut]).decode(errors="replace")
        assert Masker([SECRET]).mask({"stdout": text, "truncated": True})["stdout"] == "***|***"


@given(st.lists(st.text("abc", min_size=1, max_size=5), min_size=1, max_size=3), st.lists(st.text("abc", max_size=6)))
def test_a_stream_is_masked_alike_wherever_it_is_split(secrets, pieces):
    masker = Masker(secrets)
    streamed = "".join(map(masker.feed, pieces)) + masker.feed("", final=True)
    assert streamed == Masker(secrets).mask_text("".join(pieces))
    assert not any(secret in streamed for secret in secrets)
