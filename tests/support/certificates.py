"""A throwaway authority, and PEM files signed by it."""

import trustme


def issue(directory, *names, authority=None):
    """The paths of a CA, a certificate for `names` and its key, as keywords of `Client`."""
    authority = authority or trustme.CA()
    leaf = authority.issue_cert(*(names or ["127.0.0.1"]))
    pems = {
        "tls_ca": authority.cert_pem,
        "tls_cert": leaf.cert_chain_pems[0],
        "tls_key": leaf.private_key_pem,
    }
    directory.mkdir(exist_ok=True)
    for name, pem in pems.items():
        pem.write_to_path(directory / f"{name}.pem")
    return {name: directory / f"{name}.pem" for name in pems}


def flags(**settings):
    return [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]
