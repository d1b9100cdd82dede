//! The certificate authority of one sandbox. Its key is made in memory and stays there.

use std::io;
use std::sync::Arc;

use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose,
};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::{ClientConfig, RootCertStore, ServerConfig};

pub(super) struct Authority {
    issuer: Issuer<'static, KeyPair>,
    /// Its certificate, for programs inside to trust.
    pub pem: String,
}

impl Authority {
    pub(super) fn new() -> io::Result<Self> {
        let mut params = CertificateParams::default();
        params
            .distinguished_name
            .push(DnType::CommonName, "Interlock, for one run");
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        let key = KeyPair::generate().map_err(io::Error::other)?;
        Ok(Self {
            pem: params.self_signed(&key).map_err(io::Error::other)?.pem(),
            issuer: Issuer::new(params, key),
        })
    }

    /// What it takes to speak as a host.
    pub(super) fn server_for(&self, host: &str) -> io::Result<Arc<ServerConfig>> {
        let mut params = CertificateParams::new([host.into()]).map_err(io::Error::other)?;
        params
            .distinguished_name
            .push(DnType::CommonName, "Interlock, for a host that it lends to");
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        params.use_authority_key_identifier_extension = true;
        let key = KeyPair::generate().map_err(io::Error::other)?;
        let certificate = params
            .signed_by(&key, &self.issuer)
            .map_err(io::Error::other)?;
        let key = PrivatePkcs8KeyDer::from(key.serialize_der());
        let builder =
            ServerConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
        let builder = builder.map_err(io::Error::other)?.with_no_client_auth();
        let mut config = builder
            .with_single_cert(vec![certificate.into()], key.into())
            .map_err(io::Error::other)?;
        config.alpn_protocols = vec![b"http/1.1".into()];
        Ok(config.into())
    }
}

/// What it takes to check a real host: the system's roots, and those that the user has given Node.
pub(super) fn client() -> Arc<ClientConfig> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    if let Some(file) = std::env::var_os("NODE_EXTRA_CA_CERTS") {
        roots.add_parsable_certificates(
            rustls_native_certs::load_certs_from_paths(Some(file.as_ref()), None).certs,
        );
    }
    client_trusting(roots).into()
}

pub(super) fn client_trusting(roots: RootCertStore) -> ClientConfig {
    let builder =
        ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
    builder
        .expect("ring has them")
        .with_root_certificates(roots)
        .with_no_client_auth()
}

#[allow(
    deprecated,
    reason = "ring has no post-quantum key exchange, as the manual says, and the other provider takes minutes to build"
)]
fn provider() -> Arc<CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}
