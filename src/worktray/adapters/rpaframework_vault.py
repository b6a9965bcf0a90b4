"""For `RPA.Robocorp.Vault`: set RPA_SECRET_MANAGER=worktray.adapters.rpaframework_vault.Adapter."""

from RPA.Robocorp.Vault import BaseSecretManager, RobocorpVaultError, Secret

from worktray.adapters.vault import Vault


class Adapter(Vault, BaseSecretManager):
    secret_class, error_class = Secret, RobocorpVaultError
