import re
from pathlib import Path

import pytest

from nightfill.core.errors import InputError
from nightfill.home import Home
from nightfill.settings import Settings, load_settings
from nightfill.settings.reference import commented_file, reference_page


def load(folder, text):
    home = Home(folder)
    home.settings_file.write_bytes(text.encode() if isinstance(text, str) else text)
    return load_settings(home)


def test_no_file_and_the_commented_file_both_give_the_defaults(tmp_path):
    assert load_settings(Home(tmp_path)) == Settings()
    assert load(tmp_path, commented_file()) == Settings()


def test_a_setting_takes_effect_when_only_its_own_comment_mark_is_removed(tmp_path):
    text = re.sub("#max_age_days = .*", "max_age_days = 9", commented_file())
    assert load(tmp_path, text).checks.max_age_days == 9


def test_a_file_from_notepad_is_read_and_survives_being_pinned(tmp_path):
    settings = load(tmp_path, '\ufeff[shop]\r\ncountry = "de"\r\n[[sources.sales]]\r\nwhere.A = 1')
    assert settings.shop.country == "DE"
    assert Settings.model_validate_json(settings.model_dump_json()) == settings


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[shop]\n\ntimezon = 1", "line 3, shop.timezon: unknown setting. Did you mean timezone?"),
        ("[shops]", "line 1, shops: unknown setting. Did you mean shop?"),
        ("max_age_days = 3", "It belongs under [checks]."),
        ("[checks]\nmax_age_days = -1", "line 2, checks.max_age_days: Input should be greater"),
        ("[shop]\ntimezone = 'Berlin'", 'a time zone such as "Europe/Berlin", got "Berlin"'),
        ("[shop]\ncountry = 'Germany'", 'an ISO country code such as "DE"'),
        ("[shop]\ncountry = DE", "not valid TOML: Invalid value (at line 2"),
        ("[sources.sales]\npath = 'a'", "Write [[sources.sales]]"),
        ("[[sources.sales]]\nurl = 'sqlite://'", "either a path, or a url and a query"),
        ("[[sources.sales]]\n[[sources.sales]]\nshet = 1", "line 3, sources.sales[2].shet"),
        ("[[sources.sales]]\nencoding = 'ansi!'", "an encoding such as"),
        ("[mail]\nsender = 'buying'", "line 2, mail.sender: String should match pattern"),
        ("# Café".encode("cp1252"), "not UTF-8"),
    ],
)
def test_a_mistake_is_located_and_explained(tmp_path, text, expected):
    with pytest.raises(InputError, match=re.escape(expected)):
        load(tmp_path, text)


@pytest.mark.parametrize(
    "line",
    [
        "url = 'postgresql://reader:hunter2@db/shop'",
        "url = 'postgresql://reader@db/shop?password=hunter2'",
        "uri = 'postgresql://reader:hunter2@db/shop'",
        "password = 'hunter2'",
    ],
)
def test_a_password_in_the_settings_is_refused_without_being_repeated(tmp_path, line):
    with pytest.raises(InputError, match="line 3") as raised:
        load(tmp_path, f"[[sources.sales]]\nquery = 'select 1'\n{line}")
    assert "hunter2" not in str(raised.value)


def test_the_page_of_settings_is_current():
    assert (Path(__file__).parents[2] / "docs" / "settings.md").read_text() == reference_page()
