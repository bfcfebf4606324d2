"""The chart's life on a real API server. It is one test, because the server is slow to start."""

from base64 import b64decode

from cryptography import x509

from tests.deploy.apiserver import api_server
from tests.deploy.chart import CHART, EXTERNAL, NAMESPACE, REFITS, Manifests, helm

CORE = f"/api/v1/namespaces/{NAMESPACE}"
APPS = f"/apis/apps/v1/namespaces/{NAMESPACE}"
RESTRICTED = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
GROWN = REFITS | {
    "learnerState": {"autoscaling": {"enabled": True}},
    "policy": {"replicas": 5},
    "worker": {"nodeSelector": {"pool": "big"}, "tolerations": [{"operator": "Exists"}]},
}


def test_install_upgrade_and_roll_back(tmp_path):
    with api_server(tmp_path) as server:

        def change(*arguments, values=None):
            """The server's warnings, of unknown fields or Pod Security, come on stderr."""
            result = helm(*arguments, values=values, kubeconfig=server.kubeconfig)
            assert result.stderr == ""
            return result.stdout

        def secrets():
            held = server.items(f"{CORE}/secrets?labelSelector=app.kubernetes.io/name")
            return {name: secret["data"] for name, secret in held.items()}

        def policy():
            return server.items(f"{APPS}/deployments")["tutelage-policy"]["spec"]

        namespace = {"metadata": {"name": NAMESPACE, "labels": RESTRICTED}}
        assert server.call("POST", "/api/v1/namespaces", namespace)[0] == 201
        assert "tutelage key create" in change("install", "tutelage", CHART)
        made, first = secrets(), policy()
        assert made.keys() == {f"tutelage-{name}" for name in ("auth", "ca", "redis", "tls")}

        change("upgrade", "tutelage", CHART, values=GROWN)
        assert secrets() == made
        assert policy() == first | {"replicas": 5}  # so no pod is restarted
        pods = Manifests(change("get", "manifest", "tutelage")).pods
        assert len(pods) == 7
        for pod in pods.values():
            status, reply = admit(server, pod)
            assert status == 201, reply
        pods["policy"]["spec"]["securityContext"]["runAsNonRoot"] = False
        assert "violates PodSecurity" in admit(server, pods["policy"])[1]

        change("upgrade", "tutelage", CHART, values={"tls": {"extraNames": ["tutor.example"]}})
        reissued = secrets()
        assert [name for name in made if reissued[name] != made[name]] == ["tutelage-tls"]
        old_ca, new = (
            certificate(each) for each in (made["tutelage-ca"], reissued["tutelage-tls"])
        )
        new.verify_directly_issued_by(old_ca)
        names = new.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        assert x509.DNSName("tutor.example") in names
        assert policy()["template"] != first["template"]

        change("upgrade", "tutelage", CHART, values=EXTERNAL)
        assert secrets() == server.items(f"{APPS}/statefulsets") == {}

        change("rollback", "tutelage", "1")
        assert (secrets(), policy()) == (made, first)
        assert server.items(f"{APPS}/statefulsets").keys() == {"tutelage-redis"}


def admit(server, template):
    """Put a pod through admission, as its controller would, which also gives Redis its claim."""
    claim = {"name": "data", "persistentVolumeClaim": {"claimName": "data"}}
    spec = template["spec"] | {"volumes": [*template["spec"]["volumes"], claim]}
    pod = {"metadata": template["metadata"] | {"name": "trial"}, "spec": spec}
    return server.call("POST", f"{CORE}/pods?dryRun=All&fieldValidation=Strict", pod)


def certificate(secret):
    return x509.load_pem_x509_certificate(b64decode(secret["tls.crt"]))
