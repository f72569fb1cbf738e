import pytest

torch = pytest.importorskip("torch", reason="the network extra is not installed")


def first_update(monkeypatch, fast):
    from livedet.training.network import precision

    monkeypatch.setattr(precision, "FAST_BFLOAT16", fast)
    weights = torch.nn.Parameter(torch.zeros(16, 32))
    weights.grad = torch.randn(16, 32, generator=torch.Generator().manual_seed(0))
    precision.Muon([weights], lr=1).step()
    return weights.detach()


def test_muon_uses_bfloat16_only_where_it_is_fast(monkeypatch):
    rounded = first_update(monkeypatch, fast=True)
    exact = first_update(monkeypatch, fast=False)
    assert torch.equal(rounded, rounded.bfloat16().float())
    assert not torch.equal(exact, exact.bfloat16().float())
    assert torch.allclose(exact, rounded, atol=0.03)
