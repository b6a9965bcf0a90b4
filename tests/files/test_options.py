from worktray.files.options import reword


def test_options_are_reworded_but_a_users_cells_are_not():
    message = (
        "header: the file's cell 'use `plain=True`' is odd. Pass `skip=[4]`, `sheet='Q 1'` or `name`, not `other`."
    )
    assert reword(message, lambda option, value: f"<{option} {value}>") == (
        "<header None>: the file's cell 'use `plain=True`' is odd. "
        "Pass <skip 4>, <sheet 'Q 1'> or <name None>, not `other`."
    )
