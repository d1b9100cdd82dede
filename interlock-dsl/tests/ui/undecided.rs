fn main() {
    let _ = interlock_dsl::policy! {
        name "case.v1";
        actor agent;
        glob a = "**/*{a*A,b*B,c*C,d*D,e*E,f*F,g*G,h*H,i*I,j*J,k*K,l*L,m*M,n*N,o*O,p*P,q*Q,r*R,s*S,t*T,u*U,v*V}*z";
        glob b = "**/*{a*A,b*B,c*C,d*D,e*E,f*F,g*G,h*H,i*I,j*J,k*K,l*L,m*M,n*N,o*O,p*P,q*Q,r*R,s*S,t*T,u*U,v*V}*z";
        deny "a": agent to read on a;
        deny "b": agent to read on b; // wrong
    };
}
